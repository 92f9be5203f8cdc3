# Publishes a release when a tag such as v0.2.0 is pushed. See CONTRIBUTING.md.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # An image takes its C library from the machine that makes it, so each processor has its own runner.
  image:
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      ARCHIVE: dist/rouse-image-${{ matrix.architecture }}.tar
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: |
          version=$(jq -r .version package.json)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json has version $version."
            exit 1
          fi
      - run: npm run image -- "$ARCHIVE"
      - name: Check that the image runs
        run: |
          docker load --input "$ARCHIVE"
          docker run --rm --read-only "rouse:${GITHUB_REF_NAME#v}" --version
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ matrix.architecture }}
          path: ${{ env.ARCHIVE }}
          compression-level: 0
          if-no-files-found: error

  publish:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # This comes first because setup-crane logs in to ghcr.io, and the build runs code from the dependencies.
      - run: npm run build:all
      - uses: azure/setup-helm@v5
      - uses: imjasonh/setup-crane@31b88efe9de28ae0ffa220711af4b60be9435f6e # v0.4
      - uses: actions/download-artifact@v8
        with:
          pattern: image-*
          merge-multiple: true
          path: dist
      - name: Push the image and the chart
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          scripts/publish "ghcr.io/$GITHUB_REPOSITORY_OWNER" dist
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" dist/*
