name: Release

on:
  workflow_dispatch:
    inputs:
      runner:
        description: The label of a Debian or Ubuntu runner that has the SDKs
        required: true
        default: self-hosted
      cuda:
        description: The folder of the CUDA toolkit, 12.8 or later
        required: true
        default: /usr/local/cuda
      tensorrt:
        description: The folders of the TensorRT 11, 10 and 8.6 SDKs, with colons between them
        required: true
      publish:
        description: Upload to PyPI. The run must start from the tag of that version
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ${{ inputs.runner }}
    env:
      CUDA: ${{ inputs.cuda }}
      TensorRT_ROOT: ${{ inputs.tensorrt }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Put nvcc on PATH
        run: |
          "$CUDA/bin/nvcc" --version
          echo "$CUDA/bin" >>"$GITHUB_PATH"
      - run: make wheel
      - name: Test that file
        run: make test-wheel WHEEL="$(echo dist/*.whl)"
      - name: Check that the tag names its version
        if: inputs.publish
        run: test "$GITHUB_REF_TYPE" = tag && ls dist/opwright-"${GITHUB_REF_NAME#v}"-*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  publish:
    if: inputs.publish
    needs: wheel
    runs-on: ubuntu-latest
    environment: release
    permissions:
      id-token: write # For trusted publishing, which needs no stored token.
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheel
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
