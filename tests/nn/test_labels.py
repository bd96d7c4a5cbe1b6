"""The labels that models give to their Values."""

import pickle

from tinygrad_edu import Value, nn


def labels(values):
    return [value.label for value in values]


def test_scalars_are_labelled_as_entries_of_tensors():
    model = pickle.loads(pickle.dumps(nn.scalar.MLP(1, [2, 1], seed=0)))
    names = "W1[0,0] b1[0] W1[1,0] b1[1] W2[0,0] W2[0,1] b2[0]"
    assert labels(model.parameters()) == names.split()
    assert labels([*model.layers[0]([1.0]), model([1.0])]) == ["a1[0]", "a1[1]", "z2[0]"]
    neuron = nn.scalar.Neuron(2)
    assert labels([*neuron.parameters(), neuron([1.0, 2.0])]) == ["w[0]", "w[1]", "b", "a"]


def test_a_module_labels_what_has_no_label_on_its_first_call():
    class Net(nn.Module):
        def __init__(self):
            self.first, self.rest = nn.Linear(1, 1), [nn.scalar.Layer(1, 1)]
            self.gains = [Value(1.0), Value(2.0, label="mine")]
            self.rest[0].neurons[0].b.label = "offset"

        def forward(self, x):
            return self.first(x)

    net = Net()
    assert net([1.0]).label == "z1"
    assert labels(net.parameters()) == ["W1", "b1", "W2[0,0]", "offset", "gains[0]", "mine"]


def test_a_layer_keeps_its_number_and_one_on_its_own_has_none():
    model = nn.Sequential(nn.Linear(1, 1), nn.MLP([1, 1, 1]))
    assert labels(model.parameters()[::2]) == ["W3", "W1", "W2"]
    assert nn.Linear(1, 1)([1.0]).label == "z"
