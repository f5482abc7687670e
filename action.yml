name: kgauge gate
description: Fails if a change makes a compute kernel wrong or slower than at its merge-base.

inputs:
  base:
    description: The branch to compare with. Default is the pull request's target.
  targets:
    description: Specs or folders of specs, one a line. Default is the working folder.
  build:
    description: A shell command that builds existing benchmark programs, run once on each side.
  run:
    description: A shell command that runs them and prints their results.
  manifest:
    description: A kernels.tsv whose rows are gated.
  threshold:
    description: The slowdown that blocks.
    default: 2%
  merge:
    description: A folder of the shards' JSON files. With it, `kgauge report` runs on them in place of the gate.
  arguments:
    description: Further arguments of that command, one a line.
  working-directory:
    description: Where the gate runs.
    default: .
  kgauge:
    description: An installed kgauge binary. Default is the wheel of this action's release, or if it has none, a build of its source.

runs:
  using: composite
  steps:
    # The inputs go through the environment, so that none is ever read as part of a script.
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_MANIFEST: ${{ inputs.manifest }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_KGAUGE: ${{ inputs.kgauge }}
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_TOKEN: ${{ github.token }}
