// A saved notebook names its widgets, but they lived in a kernel that is gone, and JupyterLab reports
// that as an error. This is saved beside each figure, and tells the reader what to do instead.
(() => {
  if (globalThis.skipnbReopened) return;
  // Lab waits for the widget before it gives up, perhaps while its cell is off the page.
  function reword(node) {
    if (node.childElementCount || !node.textContent.endsWith("widget: model not found")) return;
    node.textContent = "To draw this figure, choose Run ▸ Run All Cells. Figures are not saved with the notebook.";
    node.style.cssText = "padding: 10px 12px; border: 1px dashed #888; border-radius: 8px; max-width: 980px";
  }
  const outputs = document.getElementsByClassName("jp-OutputArea-output jupyter-widgets");
  const look = () => [...outputs].forEach(reword);
  globalThis.skipnbReopened = new MutationObserver(look);
  globalThis.skipnbReopened.observe(document.body, { childList: true, subtree: true });
  look();
})();
