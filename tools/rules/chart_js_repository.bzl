"""Finds the system's Chart.js, which the dashboard embeds. Without it the dashboard has tables only, and says so."""

def _chart_js_repository_impl(ctx):
    path = ctx.os.environ.get("CHART_JS", "/usr/share/javascript/chart.js/chart.min.js")
    if ctx.path(path).exists:
        ctx.symlink(path, "chart.js")
    else:
        ctx.file("chart.js", "// Chart.js was not installed when this was built.\n")
    ctx.file("BUILD", 'exports_files(["chart.js"])\n')

chart_js_repository = repository_rule(
    implementation = _chart_js_repository_impl,
    environ = ["CHART_JS"],
    local = True,
)
