class ConfigError(Exception):
    """The operator's input is wrong. The message is one line that says where and why."""
