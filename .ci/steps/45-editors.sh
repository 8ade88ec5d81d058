#!/usr/bin/env bash
# The language server and the grammar, through the libraries that VS Code reads them with.
npm install --silent --no-audit --no-fund --no-save --prefix target/editors \
  vscode-languageserver-protocol vscode-textmate vscode-oniguruma
NODE_MODULES="$PWD/target/editors/node_modules" node --test editors/tests/*.test.mjs
