"""Groups of users. Roles say what one may build, and groups say what one may use and read."""
