const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const command = workspace.getConfiguration("prespec").get("path");
  const watcher = workspace.createFileSystemWatcher("**/*.{study,csv}");
  context.subscriptions.push(watcher);
  client = new LanguageClient(
    "prespec",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "prespec" })),
      synchronize: { fileEvents: watcher },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
