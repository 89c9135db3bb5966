"""Run scheduling, budget allocation and result documents."""
