from tagmemd.agent.context import context
from tagmemd.agent.guide import guide
from tagmemd.agent.preview import preview


class Talk:
    """A conversation in the project "shop", which keeps `seen` as a client would."""

    def __init__(self, bench):
        self.bench = bench
        self.memory = bench.memory
        self.seen = None

    def write(self, content, **fields):
        return self.bench.write(content, **{"project": "shop"} | fields).id

    def set(self, **settings):
        self.bench.config.update(settings)

    def open(self, message="", project="shop"):
        self.seen, self.project = None, self.memory.projects.named(project)
        return self.say(message)

    def say(self, message):
        made = context(self.memory, self.project, message, self.seen)
        self.seen = [*(self.seen or ()), *made.ids, *made.stamps]
        return made.text

    def guide(self):
        return guide(self.memory)

    def preview(self, message="", seen=None):
        return preview(self.memory, self.memory.projects.named("shop"), message, seen)
