# Publishes the site. It does nothing until the variable PUBLISH is set: see book/manual/publishing.md.
name: pages
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
concurrency: pages
jobs:
  build:
    if: vars.PUBLISH == 'full' || vars.PUBLISH == 'students'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      SKIPNB_CHROMIUM: google-chrome
      EDITION: ${{ vars.PUBLISH == 'students' && '--no-solutions' || '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: pip install -c constraints.txt ".[hub,site]"
      - run: skipnb site public ${EDITION:+"$EDITION"}
      - run: skipnb pdf public/book.pdf --site public
      - uses: actions/upload-pages-artifact@v3
        with:
          path: public
  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
