"""Which function gives each page, and which takes each form."""

from collections.abc import Callable

from starlette.responses import Response

from jev_plugin.dashboard.pages import calls, evaluations, labelling, overview, queues, run
from jev_plugin.dashboard.visit import Visit

Page = Callable[[Visit], Response]

PAGES: dict[str, Page] = {
    "/": overview.page,
    "/calls": calls.list_page,
    "/calls/{id}": calls.page,
    "/evaluations": evaluations.list_page,
    "/evaluations/{id}": evaluations.page,
    "/runs/{id}": run.page,
    "/runs/{id}/audit": run.audit_panel,
    "/review": queues.list_page,
    "/review/next": queues.next_item,
    "/review/{id}": labelling.page,
}
ACTIONS: dict[str, Page] = {
    "/runs/{id}/download": run.download,
    "/review/{id}": labelling.save,
    "/review/{id}/withdraw": labelling.withdraw,
}
