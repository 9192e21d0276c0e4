name: Leaderboards

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: true

jobs:
  publish:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v6
        with:
          node-version-file: frontend/package.json
      # Builds the pages from the committed results. It runs no recipe.
      - run: make site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: out/site
      - id: deployment
        uses: actions/deploy-pages@v4
