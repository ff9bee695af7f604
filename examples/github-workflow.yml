# Copy to .github/workflows/skyloop.yml. Make the baseline once, with the same `skyloop run`
# and `--out baseline`, and commit baseline/run.json.
name: Skyloop
on: [pull_request]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Skyloop
        # Set this repository variable to a pinned source, as in git+https://HOST/skyloop@COMMIT.
        env:
          SKYLOOP_SOURCE: ${{ vars.SKYLOOP_SOURCE }}
        run: pip install "$SKYLOOP_SOURCE"
      - name: Fly the model
        run: >
          skyloop run forest_trail --model model.onnx --out run
          --seeds 0-31 --set forest.length_m=30 --set views=30
      - name: Compare it with the baseline
        run: skyloop compare baseline run --floor success_rate=0.9
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: skyloop-run
          path: run
