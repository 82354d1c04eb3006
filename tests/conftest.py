pytest_plugins = ["clusters", "commands"]
