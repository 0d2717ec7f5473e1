# SPDX-License-Identifier: MIT
name: Real-time check
on: [push, pull_request]
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Install markpool
        working-directory: third_party/markpool
        run: |
          tools/setup build
          sudo make -j"$(nproc)" install
      - name: Build
        run: |
          cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo
          cmake --build build
      - name: Check
        run: |
          ctest --test-dir build --output-on-failure
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          markctl show build/controller.run --format sarif > build/controller.sarif
          markctl show build/controller.run --format junit > build/controller.xml
          markctl show build/controller.run --format html > build/controller.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: controller
          path: build/controller.*
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: build/controller.sarif
          category: controller
