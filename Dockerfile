# One image for the service, the Ray nodes and the walker: Ray needs the same Python and packages on every node.

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/surefoot
COPY . /source
RUN /opt/surefoot/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres,sim]"

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 7741 surefoot && install -d -o surefoot -m 700 /data /credentials
COPY --from=build /opt/surefoot /opt/surefoot
ENV PATH=/opt/surefoot/bin:$PATH XDG_DATA_HOME=/data MUJOCO_GL=disable
USER 7741
WORKDIR /home/surefoot
VOLUME /data
EXPOSE 7741 7742
CMD ["surefoot", "serve", "--host", "0.0.0.0"]
