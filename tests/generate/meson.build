generate = executable('kmem-generate', 'main.c', 'simulation.c', dependencies: core)
