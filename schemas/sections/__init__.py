"""The sections of the config. They stand apart so that a change to one reruns only its steps."""
