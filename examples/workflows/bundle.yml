# Copy this to .github/workflows/ in the repository that has your documents, and replace OWNER
# and the tag with the OpenLore repository and revision that you use.
name: Bundle the docs

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # An executable is built on the platform that it runs on. A Linux one needs a C library
        # at least as new as the builder's, hence the older Ubuntu.
        include:
          - {runner: ubuntu-22.04, platform: linux/amd64}
          - {runner: ubuntu-22.04-arm, platform: linux/arm64}
          - {runner: macos-15-intel, platform: darwin/amd64}
          - {runner: macos-15, platform: darwin/arm64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - id: openlore
        uses: OWNER/openlore@v0.1.0
        with:
          docs-dir: ./docs
          binary-name: my-docs
          platforms: ${{ matrix.platform }}
      - name: Run a command in it
        shell: bash
        env:
          BINARY: ${{ steps.openlore.outputs.binaries }}
        run: |
          call='{"name": "shell", "arguments": {"command": "find . -type f | grep -c ."}}'
          echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\", \"params\": $call}" |
            "$BINARY" mcp | jq --exit-status '.result.structuredContent.exit_code == 0'
      - uses: actions/upload-artifact@v4
        with:
          name: my-docs-${{ runner.os }}-${{ runner.arch }}
          path: ${{ steps.openlore.outputs.binaries }}
