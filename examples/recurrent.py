from dataclasses import dataclass

import torch
from torch import nn

from bench import Head


class Network(nn.Module):
    """Your model: from (frames, dimensions) to (frames, classes)."""

    def __init__(self, dimensions, hidden, classes):
        super().__init__()
        self.gru = nn.GRU(dimensions, hidden, bidirectional=True)
        self.out = nn.Linear(2 * hidden, classes)

    def forward(self, vectors):
        return self.out(self.gru(vectors)[0])


@dataclass
class Recurrent(Head):
    """Trains the network on whole recordings."""

    hidden: int = 32
    epochs: int = 20
    sequential = True

    def fit(self, training):
        takes = [
            (torch.tensor(vectors), torch.tensor(members).float())
            for vectors, members, _subjects in training.sequences()
            if members.any()
        ]
        self.sizes = [takes[0][0].shape[1], self.hidden, takes[0][1].shape[1]]
        self.network = Network(*self.sizes)
        optimiser = torch.optim.Adam(self.network.parameters(), lr=0.005)
        for _ in range(self.epochs):
            for index in torch.randperm(len(takes)):
                vectors, members = takes[index]
                labelled = members.any(dim=1)
                loss = nn.functional.cross_entropy(self.network(vectors)[labelled], members[labelled])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()

    @torch.no_grad()
    def scores(self, vectors):
        return self.network.eval()(torch.tensor(vectors)).log_softmax(dim=1).numpy()

    def state(self):
        weights = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return {"sizes": torch.tensor(self.sizes).numpy(), **weights}

    def restore(self, state):
        self.sizes = state["sizes"].tolist()
        self.network = Network(*self.sizes)
        self.network.load_state_dict({name: torch.tensor(state[name]) for name in self.network.state_dict()})
