"""Ranked search over Chinese and English text.

`Finder` searches a library's entries. It is built on `Catalog`, which searches any keyed documents:

    catalog = Catalog(folder, keys=lambda: list(cards), read=document_or_none, version=fingerprint)
    catalog.touch(["api/deploy"], new_fingerprint)    # after each add, edit or removal; returns at once
    total, matches = catalog.rank("how do we deploy?", 10, accept=lambda key: key.startswith("api/"))
    matches = catalog.relevant(user_message, 3)       # only what is worth sending unasked
    catalog.close()

A search asks the tantivy index for candidates (`store`), adds the changes that it has not committed yet
(`pending`, `view`), and scores the best few dozen closely (`search`, `scoring`). `indexer` commits.

`read(key)` gives a `Document(body, title, aside)`, or None for a key that is gone. It is called from any
thread, and for some dozens of keys in each search, so it should answer from memory. `version` names the
state of all documents: an index saved under the same version reopens unchecked. Leave it out and the
documents are compared with the index at each start.
"""

from tagmemd.engine.search.catalog import Catalog
from tagmemd.engine.search.document import Document
from tagmemd.engine.search.finder import Finder

__all__ = ["Catalog", "Document", "Finder"]
