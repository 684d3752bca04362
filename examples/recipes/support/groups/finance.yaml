description: They approve large refunds.
