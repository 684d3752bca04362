"""The base of everything that people define, such as an agent or a policy: saved, audited and deleted one way."""
