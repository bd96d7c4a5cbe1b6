# In the repository's settings, under Pages, choose "GitHub Actions" as the source.
name: Publish the manual and the playground

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - run: python -m pip install -e ".[docs]"
      - run: python -m sphinx -W -d build/doctrees docs build/manual
      - run: python -m tinygrad_edu.playground build/manual/playground
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/manual

  publish:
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
