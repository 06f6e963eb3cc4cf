name: OpenLore bundle
description: Build one executable that serves your documents over SSH, SFTP, MCP and HTTP.
branding:
  icon: book-open
  color: purple

inputs:
  docs-dir:
    description: The folder of documents.
    required: true
  config:
    description: An openlore.yml to build in.
    default: ""
  auth:
    description: A lore.json to build in.
    default: ""
  skills-dir:
    description: A folder with skills.json.
    default: ""
  version-file:
    description: A file that holds the version of the documents. Without one, it is the commit.
    default: ""
  output-dir:
    description: Where the executable is written.
    default: dist
  binary-name:
    description: The executable is named BINARY-NAME-OS-ARCH.
    default: openlore
  platforms:
    description: >-
      OS/ARCH, such as linux/amd64. The default is the runner's own, and any other is refused:
      use a matrix of runners, as in examples/workflows/bundle.yml.
    default: ""

outputs:
  binaries:
    description: The path of the executable.
    value: ${{ steps.bundle.outputs.binaries }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv --clear "$RUNNER_TEMP/openlore"
        programs="$RUNNER_TEMP/openlore/bin"
        [ -d "$programs" ] || programs="$RUNNER_TEMP/openlore/Scripts"
        cd "$GITHUB_ACTION_PATH" || exit
        "$programs/python" -m pip install --quiet ".[bundle]"
        echo "programs=$programs" >> "$GITHUB_OUTPUT"
    - id: bundle
      shell: bash
      # Through the environment, so that no input is ever read as shell code.
      env:
        PROGRAMS: ${{ steps.install.outputs.programs }}
        DOCS_DIR: ${{ inputs.docs-dir }}
        CONFIG: ${{ inputs.config }}
        AUTH: ${{ inputs.auth }}
        SKILLS_DIR: ${{ inputs.skills-dir }}
        VERSION_FILE: ${{ inputs.version-file }}
        OUTPUT_DIR: ${{ inputs.output-dir }}
        BINARY_NAME: ${{ inputs.binary-name }}
        PLATFORMS: ${{ inputs.platforms }}
      run: |
        binaries=$("$PROGRAMS/openlore" bundle \
          --config="$CONFIG" --auth="$AUTH" --skills-dir="$SKILLS_DIR" \
          --version-file="$VERSION_FILE" --docs-version="$GITHUB_SHA" \
          --output-dir="$OUTPUT_DIR" --name="$BINARY_NAME" --platforms="$PLATFORMS" \
          -- "$DOCS_DIR")
        echo "binaries=${binaries%$'\r'}" >> "$GITHUB_OUTPUT"
