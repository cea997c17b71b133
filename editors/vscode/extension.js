// Starts `eqflow lsp` for rule files.
const { LanguageClient } = require("vscode-languageclient/node");

const client = new LanguageClient("eqflow", { command: "eqflow", args: ["lsp"] }, { documentSelector: [{ language: "eqflow" }] });

exports.activate = () => client.start();
exports.deactivate = () => client.stop();
