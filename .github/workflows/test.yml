name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.11", browser: google-chrome}
          - {os: ubuntu-latest, python: "3.12", browser: google-chrome}
          - os: macos-latest
            python: "3.12"
            browser: /Applications/Google Chrome.app/Contents/MacOS/Google Chrome
          - os: windows-latest
            python: "3.12"
            browser: C:\Program Files\Google\Chrome\Application\chrome.exe
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      SKIPNB_CHROMIUM: ${{ matrix.browser }}
      SKIPNB_THOROUGH: 1
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: python run.py test
