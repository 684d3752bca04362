"""Users, sign-in, API tokens and quotas."""
