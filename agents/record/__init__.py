"""The call record: what was done, who asked and who agreed. It outlives chats, agents and users."""
