# The systemd unit and the shell completions.
