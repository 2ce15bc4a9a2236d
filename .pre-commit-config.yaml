# Install the hooks with: scripts/tool pre-commit install
# They are local, so that they use the same tool versions as CI, from requirements-dev.txt.
minimum_pre_commit_version: "4.4"
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: scripts/tool ruff check --fix --force-exclude
        language: unsupported
        types_or: [python, pyi, jupyter]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: scripts/tool ruff format --force-exclude
        language: unsupported
        types_or: [python, pyi, jupyter]
        require_serial: true
      - id: lint
        name: import layers, QGIS 4, security and translations
        entry: scripts/lint --no-types
        language: unsupported
        files: \.(py|pyi|po|mo|model3|toml)$
        pass_filenames: false
