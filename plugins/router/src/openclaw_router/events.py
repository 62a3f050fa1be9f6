"""Publishing a run's steps, whether it runs on this host or on a node."""

from openclaw import Host, Run, RunEvent, RunStarted, RunStep, TextDelta, Topic


class RunEventPublisher:
    """Publishes one run's steps on a topic, beginning with exactly one `RunStarted`."""

    def __init__(self, host: Host, topic: Topic[RunEvent], run: Run) -> None:
        self.run = run
        self.has_streamed = False
        self._host, self._topic = host, topic
        self._has_started = False

    def start(self) -> None:
        if not self._has_started:
            self._has_started = True
            self.publish(RunStarted())

    def publish(self, step: RunStep) -> None:
        self.start()
        self.has_streamed = self.has_streamed or isinstance(step, TextDelta)
        self._host.events.publish(self._topic, RunEvent(run=self.run, step=step))
