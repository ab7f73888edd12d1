"""The only SQL. Typed rows go in and come out, and only here does the history mode decide what is kept."""

from jev_plugin.config.settings import Settings
from jev_plugin.store.audits import Audits
from jev_plugin.store.cache import Cache
from jev_plugin.store.cases import Cases
from jev_plugin.store.columns import Columns
from jev_plugin.store.database import Database
from jev_plugin.store.history import History
from jev_plugin.store.items import Items
from jev_plugin.store.labels import Labels
from jev_plugin.store.ledger import Ledger
from jev_plugin.store.outputs import Outputs
from jev_plugin.store.projects import Projects
from jev_plugin.store.retention import Retention
from jev_plugin.store.reviews import Reviews
from jev_plugin.store.run_locks import RunLocks
from jev_plugin.store.runs import Runs
from jev_plugin.store.writer import Writer


class Store:
    """Nothing is opened until it is first needed, and a failure to open is tried again on the next use.

    A method that changes something is called inside a function that is handed to `writer`.
    """

    def __init__(self, settings: Settings) -> None:
        keeps_text = settings.history == "full"
        self.db = Database(settings.database)
        self.writer = Writer(self.db)
        self.run_locks = RunLocks(settings.database)
        self.retention = Retention(self.db, self.writer, self.run_locks, settings)
        self.projects = Projects(self.db, self.writer)
        self.cache = Cache(self.db, self.writer, self.retention)
        self.ledger = Ledger(self.db)
        self.history = History(self.db, self.retention, settings.history)
        self.runs = Runs(self.db, self.run_locks, keeps_text=keeps_text)
        self.items = Items(self.db, keeps_text=keeps_text)
        self.columns = Columns(self.db, keeps_text=keeps_text)
        self.cases = Cases(self.db, keeps_text=keeps_text)
        self.audits = Audits(self.db)
        self.reviews = Reviews(self.db)
        self.labels = Labels(self.db)
        self.outputs = Outputs(self.db)

    def close(self) -> None:
        """Waits until everything is written. The store can still be used afterwards."""
        self.writer.flush()
        self.retention.wait()
        self.writer.close()
        self.db.close()
