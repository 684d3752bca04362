kind: schedule
cron: 0 16 * * FRI
timezone: ${{ params.timezone }}
graph: notes-digest
input: Sum up the week that ends at {{ time }}.
