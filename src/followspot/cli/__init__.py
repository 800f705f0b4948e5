"""The `followspot` command: one module per subcommand, each a thin layer on the API."""
