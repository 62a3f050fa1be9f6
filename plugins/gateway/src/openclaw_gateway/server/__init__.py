"""The server: its port, who is admitted, and what is sent to whom. Start at `gateway.py`."""
