from rktbtl_jax.cli import main

main()
