pytest_plugins = ["commands"]
