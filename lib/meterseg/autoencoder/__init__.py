"""Chen's convolutional autoencoder of daily energy, and the swarm that tunes it."""
