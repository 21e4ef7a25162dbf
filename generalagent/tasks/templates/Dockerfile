FROM python:3.13-slim
RUN useradd --create-home agent
WORKDIR /home/agent/app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY --chown=agent . .
RUN chown agent .
USER agent
EXPOSE 8000
CMD ["python", "main.py", "--http", "--host", "0.0.0.0"]
