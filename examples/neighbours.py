from dataclasses import dataclass

from sklearn.metrics import pairwise_distances

from bench import Head


@dataclass
class Neighbours(Head):
    """A class's score is its share of the k nearest training vectors."""

    k: int = 5

    def fit(self, training):
        self.vectors, self.members, _subjects = training.samples()

    def scores(self, vectors):
        nearest = pairwise_distances(vectors, self.vectors).argsort(axis=1)[:, : self.k]
        return self.members[nearest].mean(axis=1)

    def state(self):
        return {"vectors": self.vectors, "members": self.members}

    def restore(self, state):
        self.vectors, self.members = state["vectors"], state["members"]
