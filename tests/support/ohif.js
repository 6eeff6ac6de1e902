// Reads OHIF's state from inside its page.
localStorage.setItem("shownTours", JSON.stringify(["basicViewerTour"]));

window.probe = {
  viewport: () =>
    document.querySelector("[data-cy=viewport-pane] canvas") &&
    services.cornerstoneViewportService.getCornerstoneViewport(services.viewportGridService.getActiveViewportId()),

  shown: () => probe.viewport()?.viewportStatus === "rendered",

  measurements: () => services.measurementService.getMeasurements(),

  place(imageId) {
    const [, image, frame] = imageId.match(/instances\/([^/]+)\/frames\/(\d+)/);
    return { image, frame: Number(frame) };
  },

  visit: (index) => commandsManager.run("jumpToMeasurement", { uid: probe.measurements()[index].uid }),

  // Until it draws a caliper, OHIF repeats the SR's value. `statsArray` comes with its own.
  visited(index) {
    const { label, toolName, isLocked, data, points, referencedImageId } = probe.measurements()[index];
    const viewport = probe.viewport();
    if (!probe.shown() || viewport.getCurrentImageId() !== referencedImageId) return null;
    const own = toolName === "ArrowAnnotate" ? [] : Object.values(data)[0]?.statsArray;
    const { left, top } = viewport.element.getBoundingClientRect();
    return (
      own && {
        label,
        tool: toolName,
        locked: Boolean(isLocked),
        ...probe.place(referencedImageId),
        mm: own.map(({ value, unit }) => value * { cm: 10, mm: 1 }[unit.split(" ")[0]]),
        pixels: points.map((point) => cornerstone.utilities.worldToImageCoords(referencedImageId, point)),
        screen: points.map((point) => viewport.worldToCanvas(point)).map(([x, y]) => [x + left, y + top]),
      }
    );
  },

  masks(description) {
    const loaded = services.segmentationService.getSegmentations().find(({ label }) => label === description);
    return loaded?.representationData.Labelmap.imageIds.flatMap((id) => {
      const image = cornerstone.cache.getImage(id);
      const indices = {};
      image.getPixelData().forEach((segment, index) => segment && (indices[segment] ??= []).push(index));
      return Object.entries(indices).map(([segment, pixels]) => ({
        label: loaded.segments[segment].label,
        ...probe.place(image.referencedImageId),
        pixels: pixels.join(),
      }));
    });
  },
};
