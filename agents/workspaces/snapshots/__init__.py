"""What a workspace held at one moment, and what has changed since.

primer reads the files itself, without following a link, and keeps them where no command can reach. git is only ever
given those copies, so nothing that an agent wrote is a config, a hook, an attribute or a repository to it.
"""
