- id: jev-check
  name: jev check
  description: Checks the staged changes, or those between --from-ref and --to-ref, against a saved question set.
  entry: jev check
  args: [--set, rules]
  language: python
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: jev-check-files
  name: jev check, whole files
  description: Checks each function of the files that pre-commit names. It also works with --all-files.
  entry: jev check --unit function
  args: [--set, rules]
  language: python
  types: [text]
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
