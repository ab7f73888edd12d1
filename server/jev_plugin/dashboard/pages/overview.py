"""To come."""

from starlette.responses import Response

from jev_plugin.dashboard.visit import Visit


def page(visit: Visit) -> Response:
    return visit.render("error.html", message="To come.")


list_page = audit_panel = next_item = download = save = withdraw = page
