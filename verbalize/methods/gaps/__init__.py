"""Gap-sentence generation (Zhang, Zhao, Saleh and Liu 2020): pairs from unlabelled documents."""
