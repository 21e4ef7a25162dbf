"""Small real jobs, each judged by a program on its outcome: python -m benchmarks.skill"""
