import csv

from django.http import HttpResponse

from primer_site.console.usage.report import Report
from primer_site.core.files.downloads import download_headers
from primer_site.core.text import as_spreadsheet_text

KEY = ("day", "agent", "model", "user")
COUNTS = ("calls", "input_tokens", "output_tokens", "estimated_calls", "unpriced_calls", "failures")
PARTS = ("cached_tokens", "cache_write_tokens", "reasoning_tokens")


def as_csv(report: Report) -> HttpResponse:
    """One row for each day, agent, model and user, and for each end user if the report is about them."""
    columns = (*KEY, "end_user") if report.has_end_users else KEY
    name = f"usage-{report.first}-to-{report.last}.csv"
    response = HttpResponse(headers=download_headers(name, "text/csv; charset=utf-8"))
    writer = csv.writer(response)
    writer.writerow([*columns, *COUNTS, "seconds", "cost_usd", *PARTS, "cache_savings_usd"])
    for key, total in sorted(report.totals_by(*columns).items()):
        cost = "unknown" if total.cost is None else f"{total.cost:.8f}"
        counts = (getattr(total, name) for name in COUNTS)
        parts = [*(getattr(total, name) for name in PARTS), f"{total.cache_savings:.8f}"]
        writer.writerow([*map(as_spreadsheet_text, key), *counts, f"{total.seconds:.3f}", cost, *parts])
    return response
