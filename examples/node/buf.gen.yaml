version: v2
inputs:
  - directory: ../..
plugins:
  - local: node_modules/.bin/protoc-gen-es
    out: gen
    opt: target=ts
