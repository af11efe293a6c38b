"""A reader's say over what is held about them."""

from collections.abc import Iterable
from typing import cast

from broadsheet.client.calls.base import Calls
from broadsheet.model import Dossier


class PrivacyCalls(Calls):
    def export_reader(self, id: str) -> Dossier:
        """All that is held about a reader, which may be nothing. `delete_readers` erases it."""
        return cast(Dossier, self._call("ExportReader", self._write, id=id)["dossier"])

    def merge_readers(self, anonymous: str, account: str) -> int:
        """Gives an anonymous reader's history to an account, erases that id, and counts the events moved."""
        return int(self._call("MergeReaders", self._write, anonymous=anonymous, account=account)["count"])

    def opt_out(self, ids: Iterable[str]) -> int:
        """Erases readers, and stores nothing more about them. Counts those who had not opted out before."""
        return int(self._call("OptOut", self._write, ids=ids)["count"])

    def opt_in(self, ids: Iterable[str]) -> int:
        """Lets readers be profiled again, from nothing. Counts those who had opted out."""
        return int(self._call("OptIn", self._write, ids=ids)["count"])
