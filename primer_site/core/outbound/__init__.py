"""Proxies and certificate authorities for the connections that primer makes."""
