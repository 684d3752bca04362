"""Total one column by another, and draw it: bar_chart.py FILE GROUP_COLUMN VALUE_COLUMN"""

import sys

import pandas

path, group, value = sys.argv[1:]
table = pandas.read_csv(path) if path.lower().endswith(".csv") else pandas.read_excel(path)
totals = pandas.to_numeric(table[value]).groupby(table[group], dropna=False).sum().sort_values(ascending=False)
axes = totals.plot.bar(title=f"{value} by {group}", xlabel=group, ylabel=value, rot=0 if len(totals) < 7 else 60)
axes.yaxis.set_major_formatter("{x:,.12g}")
axes.figure.savefig("chart.png", dpi=150, bbox_inches="tight")
sys.stdout.write(totals.to_csv())
